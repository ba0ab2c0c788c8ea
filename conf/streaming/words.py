#!/usr/bin/env python3
"""Mapper: writes each word of its input, a tab and 1."""

import sys

for line in sys.stdin:
    for word in line.split():
        print(f"{word}\t1")
