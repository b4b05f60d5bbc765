"""The DevTools commands that configure a new window, frame or worker before it runs."""

from ..cdp.connection import Channel
from ..network.config import NetworkConfig
from .document import BINDING, WORLD, resolver, script


def set_viewport(channel: Channel, config: NetworkConfig) -> None:
    """Pop-ups get the profile's size too, and each window behaves as the one in front."""
    width, height = config.options.viewport
    channel.post(
        "Emulation.setDeviceMetricsOverride",
        {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False},
    )
    channel.post("Emulation.setFocusEmulationEnabled", {"enabled": True})


def watch_network(channel: Channel, *, fresh: bool) -> None:
    channel.post(
        "Network.enable",
        {"maxTotalBufferSize": 1, "maxResourceBufferSize": 1, "maxPostDataSize": 2048},
    )
    if fresh:
        bypass_caches(channel, True)


def bypass_caches(channel: Channel, on: bool) -> None:
    channel.post("Network.setCacheDisabled", {"cacheDisabled": on})
    channel.post("Network.setBypassServiceWorker", {"bypass": on})


def prepare_target(channel: Channel, config: NetworkConfig, *, fresh: bool) -> None:
    """Install the scripts and enable events, then let the paused window or frame run."""
    if config.ends_tls:
        # TLS then ends at the origin proxy, which checks the app's certificate itself.
        channel.post("Security.setIgnoreCertificateErrors", {"ignore": True})
    channel.post("Page.enable")
    channel.post("Runtime.addBinding", {"name": BINDING, "executionContextName": WORLD})
    channel.post("Runtime.enable")
    channel.post(
        "Page.addScriptToEvaluateOnNewDocument",
        {"source": resolver(), "worldName": WORLD, "runImmediately": True},
    )
    channel.post("Page.addScriptToEvaluateOnNewDocument", {"source": script("timers")})
    watch_network(channel, fresh=fresh)
    channel.post(
        "Target.setAutoAttach",
        {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True},
    )
    channel.post("Runtime.runIfWaitingForDebugger")
