"""Buffers, and the pools, copies and exchange behind them."""
