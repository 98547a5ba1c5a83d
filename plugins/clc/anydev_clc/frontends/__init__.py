"""The languages. Each front end has `translate(source, format, target)`, which gives a `Program`.

Front ends run in the user's process, and start clang as another.
"""
