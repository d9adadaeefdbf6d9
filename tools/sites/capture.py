"""Write a simulated site as a capture for `rulewatch scan --from` and `rulewatch replay`, and list its faults.

python tools/sites/capture.py farm farm.jsonl --seed 1 --faults
"""

import argparse
import json
from importlib import import_module
from pathlib import Path

from agent.text import duration, iso

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("site", choices=("farm", "factory", "nursery", "bakery", "baths", "brewery", "waterworks", "hotel"))
parser.add_argument("capture", type=Path)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--faults", action="store_true", help="without it the site is healthy, and any alarm is false")
args = parser.parse_args()

site = import_module(args.site).simulate(args.seed, args.faults)
with args.capture.open("w") as file:
    for time, topic, payload, retain in site.messages:
        print(json.dumps({"tst": time, "topic": topic, "retain": int(retain), "payload": payload}), file=file)
for fault in site.faults:
    print(f"{iso(fault.start)} to {iso(fault.end)}, due in {duration(fault.deadline_s)}: {fault.group}, {fault.what}")
