"""What goes out unasked: alarms, status, summaries and the integrations."""
