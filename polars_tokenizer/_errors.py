"""The error for a bad row."""


class RowError(ValueError):
    """A fault in one row of a column.

    `template` is the cause, with `{row}` once where the row's number goes. `advice` names the
    argument of a column function that avoids the error, and may be empty.
    """

    def __init__(self, template: str, row: int, advice: str = "") -> None:
        cause = template.replace("{row}", str(row), 1)
        super().__init__(f"{cause}; {advice}" if advice else cause)
        self.template = template
        self.row = row
        self.advice = advice

    def __reduce__(self) -> tuple[type["RowError"], tuple[str, int, str]]:
        return RowError, (self.template, self.row, self.advice)

    def after(self, rows: int) -> "RowError":
        """Restate it for a caller who has no such arguments, and whose `rows` came before."""
        return RowError(self.template, rows + self.row)
