"""What a demo app receives and what it answers."""

from dataclasses import dataclass, field
from io import BytesIO
from urllib.parse import parse_qsl

from python_multipart import parse_form
from python_multipart.multipart import Field, File

Fields = list[tuple[str, str]]


class HangUp(Exception):
    """Close the connection without a reply."""


@dataclass(frozen=True, slots=True)
class Attachment:
    """A file that came with a form."""

    name: str
    content: bytes


@dataclass(slots=True)
class DemoRequest:
    """An HTTP request to a demo app, with its form fields parsed."""

    method: str
    target: str
    """The path with its query."""
    cookie: str = ""
    authorization: str = ""
    fields: Fields = field(default_factory=Fields)
    upload: Attachment | None = None
    session: str | None = None

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    def get(self, name: str) -> str:
        return next((value.strip() for key, value in self.fields if key == name), "")

    def get_all(self, name: str) -> list[str]:
        return [value for key, value in self.fields if key == name]

    def read_form(self, content_type: str, body: bytes) -> None:
        """Takes in the query and the body. Raises ValueError if the body is malformed."""
        self.fields += parse_qsl(self.target.partition("?")[2], keep_blank_values=True)
        if content_type.startswith("multipart/"):
            headers = {"Content-Type": content_type.encode("latin-1")}
            parse_form(headers, BytesIO(body), self._add_field, self._add_file)
        else:
            self.fields += parse_qsl(body.decode(), keep_blank_values=True)

    def _add_field(self, part: Field) -> None:
        self.fields.append(((part.field_name or b"").decode(), (part.value or b"").decode()))

    def _add_file(self, part: File) -> None:
        # A browser sends an empty part with no name when no file was chosen.
        if part.file_name:
            part.file_object.seek(0)
            self.upload = Attachment(part.file_name.decode(), part.file_object.read())


@dataclass(frozen=True, slots=True)
class Reply:
    """A demo app's HTTP response."""

    body: str = ""
    status: int = 200
    content_type: str = "text/html"
    headers: tuple[str, ...] = ()


def redirect(location: str, *headers: str) -> Reply:
    return Reply(status=303, headers=(f"Location: {location}", *headers))


def plain(status: int, text: str) -> Reply:
    return Reply(text + "\n", status, "text/plain")
