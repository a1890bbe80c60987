"""Clothes, hair and hands, drawn onto heads as a NIR camera sees them.

Dyes are clear in near infrared, so cloth is often as bright as skin. Only edges, folds and weave
tell them apart. Brightness is a logarithm, with skin at 0, and lengths are in face heights.
"""
