# Build from the repository's root: docker build -f deploy/Dockerfile -t panelist .
FROM python:3.11-slim-bookworm

# llama.cpp, which serves the embedded model, needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data panelist \
    && install -d -o panelist -g panelist -m 700 /data

WORKDIR /opt/panelist
COPY deploy/requirements/extras.txt ./
RUN python -m venv venv \
    && venv/bin/pip install --no-cache-dir --no-deps --require-hashes -r extras.txt

COPY . source/
RUN venv/bin/pip install --no-cache-dir --no-deps --no-build-isolation ./source

ENV PATH=/opt/panelist/venv/bin:$PATH \
    HOME=/data \
    PANELIST_HOST=0.0.0.0 \
    PANELIST_PORT=8080 \
    PANELIST_LOG_FORMAT=json
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
# The first start may download the embedded model.
HEALTHCHECK --start-period=10m --timeout=10s CMD ["python", "/opt/panelist/source/deploy/ready.py"]
ENTRYPOINT ["sh", "/opt/panelist/source/deploy/pace.sh", "panelist"]
CMD ["run"]
