"""Chats: their messages, and the text that a model's template makes of them."""
