"""What the monitors say: of a fault that they have found, and of what it would take to find one."""
