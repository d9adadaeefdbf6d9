"""The report: one page that needs no network, made from a snapshot and a bounded history.

Rows come from a replay's `spool` or an agent's recent `rows`, and are thinned into `series`. `views` puts the page's
parts together from `streams`, `close_ups`, `evidence`, `predictive` and `summary`, and `page` renders them.
"""
