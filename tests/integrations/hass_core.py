"""Runs Home Assistant Core with only the integrations that the blueprint needs. It runs in Home Assistant's Python.

    hass_core.py requirements          lists the packages that those integrations import
    hass_core.py FOLDER BROKER_PORT    serves the config in FOLDER, and writes FOLDER/token once it has started

The `hass` command would also load the frontend, the analytics and much else, and install packages as it goes.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

import homeassistant
from homeassistant import bootstrap, config, config_entries, core, core_config, loader, setup

INTEGRATIONS = ["homeassistant", "api", "mqtt", "mobile_app", "input_text", "automation"]


def requirements() -> list[str]:
    # mobile_app imports `frontend` for a constant, which needs none of the frontend's 100 MB.
    manifests, waiting = {}, [*INTEGRATIONS, "network"]
    while waiting:
        if (name := waiting.pop()) not in manifests:
            path = Path(homeassistant.__file__).parent / "components" / name / "manifest.json"
            manifest = manifests[name] = json.loads(path.read_text())
            waiting += manifest.get("dependencies", []) + manifest.get("after_dependencies", [])
    return sorted({r for name, m in manifests.items() if name != "frontend" for r in m.get("requirements", [])})


async def serve(folder: Path, broker_port: int) -> None:
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(hass, {})
    for name in INTEGRATIONS:
        assert await setup.async_setup_component(hass, name, settings), name
    if not hass.config_entries.async_entries("mqtt"):
        await add_broker(hass, broker_port)

    user = await hass.auth.async_create_system_user("test", group_ids=["system-admin"])
    token = hass.auth.async_create_access_token(await hass.auth.async_create_refresh_token(user))
    hass.bus.async_listen_once("homeassistant_started", lambda _: (folder / "token").write_text(token))
    await hass.async_run()


async def add_broker(hass: core.HomeAssistant, port: int) -> None:
    form = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = {"broker": "127.0.0.1", "port": port}
    if "other_settings" in form["data_schema"].schema:
        answers["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    result = await hass.config_entries.flow.async_configure(form["flow_id"], answers)
    assert result["type"] == "create_entry", result


if __name__ == "__main__":
    if sys.argv[1] == "requirements":
        print("\n".join(requirements()))
    else:
        logging.basicConfig(level=logging.WARNING)
        asyncio.run(serve(Path(sys.argv[1]), int(sys.argv[2])))
