#!/usr/bin/env python3
"""Pulls the rule snapshot from a running agent: `rulewatch rules` as a script, with the same options."""

import sys

from agent.cli import main

if __name__ == "__main__":
    sys.exit(main(["rules", *sys.argv[1:]]))
