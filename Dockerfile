FROM python:3.11-slim-bookworm

# curl serves the health checks, and tini reaps the processes that Chromium orphans.
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        chromium-headless-shell chromium-sandbox curl fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/*

COPY . /tmp/source
RUN pip install --no-cache-dir -c /tmp/source/requirements.txt "/tmp/source[discovery,s3]" \
    && rm -rf /tmp/source

RUN useradd --create-home --uid 1000 deskhand \
    && install -d -o deskhand -g deskhand /data /data/evidence /data/demo
USER deskhand
WORKDIR /data
ENV PYTHONUNBUFFERED=1

ENTRYPOINT ["tini", "--"]
CMD ["deskhand", "--help"]
