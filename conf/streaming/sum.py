#!/usr/bin/env python3
"""Combiner and reducer: adds up the numbers of each key. Equal keys arrive together."""

import sys
from itertools import groupby

pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
for key, group in groupby(pairs, key=lambda pair: pair[0]):
    print(f"{key}\t{sum(int(pair[1]) for pair in group)}")
