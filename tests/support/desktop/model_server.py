"""Stands in for a vision model: an OpenAI-compatible server with scripted replies."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


class ModelServer:
    def __init__(self):
        self.answer = lambda prompt: "[]"
        self.asked = []
        """Each prompt with its picture."""
        self.models = ["scripted"]
        self.thinking = None
        """Words that use up a reply's tokens, unless the request turns thinking off."""
        self.heeds = lambda request: (
            request.get("chat_template_kwargs", {}).get("enable_thinking") is False
        )
        self.unknown_keys = ()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self._send({"object": "list", "data": [{"id": name} for name in outer.models]})

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if any(key in request for key in outer.unknown_keys):
                    return self._send({"error": "Extra inputs are not permitted"}, 400)
                if not {request["model"], request["model"] + ":latest"} & {*outer.models}:
                    return self._send({"error": "model not found"}, 404)
                image, text = request["messages"][0]["content"]
                data = base64.b64decode(image["image_url"]["url"].partition(",")[2])
                outer.asked.append((text["text"], Image.open(io.BytesIO(data))))
                thinks = outer.thinking and not outer.heeds(request)
                message = {"content": outer.thinking if thinks else outer.answer(text["text"])}
                ending = "length" if thinks else "stop"
                return self._send({"choices": [{"message": message, "finish_reason": ending}]})

            def _send(self, body, status=200):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"DESKHAND_VISION_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
