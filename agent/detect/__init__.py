"""Rows in, evidence out: which signal is off, by how much, and why. See docs/detection.md."""

from agent.detect.detector import Detector
from agent.detect.verdicts import SEVERITIES, Change, Finding, Verdicts

__all__ = ["SEVERITIES", "Change", "Detector", "Finding", "Verdicts"]
