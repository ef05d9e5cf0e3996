"""Normalizers, which rewrite a text before it is split."""
