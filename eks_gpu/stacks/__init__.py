"""Thin stacks over the constructs. Stack names, construct ids and export names never change."""
