"""From a broker's traffic to a config.

The `survey` keeps figures on every field, and `announcements` and `unheard` add the quiet devices. `plan` runs the
rest: it groups signals into `devices`, joins `channels` and `pairs`, chooses the `signals` worth watching, finds
`fleets`, and gives each stream its `period` and one of the `names`. `draft` writes the config, and `inventory` lists
what was heard.
"""
