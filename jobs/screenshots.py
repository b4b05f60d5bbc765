"""A desktop's screenshots stay on its machine, unless a setting lets them go."""

import hashlib
import io
import socket

from ..capabilities.model.profile import AppProfile
from .evidence import Evidence


def attach(evidence: Evidence, profile: AppProfile, run_id: str, name: str, data: bytes) -> str:
    """Store a file in the evidence. If the evidence is remote, a desktop's screenshot is kept
    locally, and an image that says where takes its place."""
    if profile.traits.shared_screen and name.endswith(".png") and _is_remote(evidence.location):
        from ..surfaces.desktop.settings import load_desktop_settings

        settings = load_desktop_settings()
        if not settings.share_screenshots:
            settings.desktop_dir.mkdir(0o700, parents=True, exist_ok=True)
            here = Evidence(str(settings.desktop_dir / "screenshots" / run_id))
            path = f"{here.location}/{here.attach(name, data)}"
            digest = hashlib.sha256(data).hexdigest()
            data = _card(f"This screenshot stays on {socket.gethostname()}:\n{path}\n{digest}")
    return evidence.attach(name, data)


def _is_remote(location: str) -> bool:
    return "://" in location and not location.startswith("file://")


def _card(text: str) -> bytes:
    from PIL import Image, ImageDraw

    card, file = Image.new("RGB", (1200, 110), "white"), io.BytesIO()
    ImageDraw.Draw(card).multiline_text((16, 16), text, "black", font_size=16, spacing=10)
    card.save(file, "PNG")
    return file.getvalue()
