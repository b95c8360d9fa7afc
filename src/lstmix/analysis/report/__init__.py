"""An evaluation as one HTML file that needs nothing else. It takes the `report` extra, and no torch."""

from lstmix.analysis.report.document import render_report

__all__ = ["render_report"]
