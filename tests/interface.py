"""Describe the public interface as data, so that a release can be held to an earlier one."""

import argparse
import inspect
from unittest import mock

import polars as pl

import polars_tokenizer as tokens
from polars_tokenizer import _cli
from polars_tokenizer._cli import eot

SPECIAL_METHODS = ("__init__", "__len__")


def parameters(function):
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def names():
    """Each public name's parameters, or None if it is not a function."""
    found = {}
    owners = {
        "tokens": tokens,
        "compute": tokens.compute,
        "Expr.tokens": type(pl.col("text").tokens),
        "Series.tokens": type(pl.Series().tokens),
        "Tokenizer": tokens.Tokenizer,
        "EOTTokenizer": tokens.EOTTokenizer,
        "PriceInfo": tokens.PriceInfo,
    }
    for prefix, owner in owners.items():
        members = [name for name in dir(owner) if name[0] != "_" or name in SPECIAL_METHODS]
        for name in getattr(owner, "__all__", members):
            member = getattr(owner, name)
            found[f"{prefix}.{name}"] = parameters(member) if inspect.isroutine(member) else None
    # It is private: tokenizers come from `get_tokenizer` and the class methods.
    del found["Tokenizer.__init__"]
    return found


def flags():
    """Each command's flags and positional arguments."""
    found = {}

    def visit(parser):
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for command in action.choices.values():
                    visit(command)
                continue
            for flag in action.option_strings or [action.dest]:
                found[f"{parser.prog} {flag}"] = {
                    "nargs": action.nargs,
                    "required": action.required,
                    "default": action.default,
                    "choices": action.choices and list(action.choices),
                }

    for module in (_cli, eot):
        with mock.patch.object(module, "run", lambda parser, argv: visit(parser)):
            module.main([])
    return found
