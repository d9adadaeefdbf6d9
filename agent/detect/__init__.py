"""Rows in, evidence out: which signal is off, by how much, and why. See docs/detection.md."""

from agent.detect.detector import Detector
from agent.detect.verdicts import Change, Check, Finding, Verdicts

__all__ = ["Change", "Check", "Detector", "Finding", "Verdicts"]
