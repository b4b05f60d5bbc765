"""The DevTools commands that configure a new window, frame or worker before it runs."""

from ..cdp.connection import Channel
from ..network.config import NetworkConfig
from .document import BINDING, WORLD, resolver, script


def emulate_viewport(channel: Channel, size: tuple[int, int]) -> None:
    """The window's pages have this size from now on, whatever becomes of the window."""
    channel.post(
        "Emulation.setDeviceMetricsOverride",
        {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False},
    )


def resize_view(channel: Channel, size: tuple[int, int]) -> None:
    """Sets the area that is drawn, which is also the page's size unless that is emulated."""
    channel.post("Emulation.setVisibleSize", {"width": size[0], "height": size[1]})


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
