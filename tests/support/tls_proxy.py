"""A reverse proxy that ends TLS and passes the bytes on, WebSockets included."""

import asyncio
from contextlib import asynccontextmanager, suppress


@asynccontextmanager
async def tls_proxy(port, context):
    """Gives the https address of what listens on this local port."""

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def serve(reader, writer):
        from_app, to_app = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, to_app), copy(from_app, writer))

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context)
    try:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
