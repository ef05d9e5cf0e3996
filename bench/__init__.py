"""The benchmark: `python -m bench --help`.

Workers import these modules in peers' environments too, so at module level they import only the
standard library and Polars. Only workers import the package under test.
"""
