"""rulewatch: learns how MQTT sensors normally behave and raises alarms that explain themselves."""

__version__ = "0.1.0"
