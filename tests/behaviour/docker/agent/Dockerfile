# An agent's workplace, in the shape that LiteFlow builds.
FROM debian-root

ARG MIRROR
ENV DEBIAN_FRONTEND=noninteractive \
    VIRTUAL_ENV="/opt/agent venv" \
    PATH="/opt/agent venv/bin:${PATH}"

RUN mkdir -p /var/lib/apt/lists/partial /var/cache/apt/archives/partial \
    && echo "deb [trusted=yes] $MIRROR bookworm main" >/etc/apt/sources.list \
    && apt-get update \
    # The repository has only a few packages.
    && apt-get install -y --no-install-recommends \
        book \
        shelf \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv --without-pip "$VIRTUAL_ENV" \
    && useradd --create-home --uid 1000 agent \
    && install -d -o agent -g agent /workspace \
    && chown -R agent:agent "$VIRTUAL_ENV"

COPY notes.txt /usr/share/agent/
USER agent
WORKDIR /workspace
CMD ["sleep", "infinity"]
