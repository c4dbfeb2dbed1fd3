# From the repository's root: docker build -f docker/Dockerfile -t yails-stream .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/yails && /opt/yails/bin/pip install --no-cache-dir "/source[postgres]"

# numba's cache fits one kind of processor only, so the kernels are compiled for a kind that fits
# any server that runs the image. For x86-64 without AVX2, pass --build-arg CPU=generic.
FROM python:3.13-slim AS base-amd64
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU

FROM python:3.13-slim AS base-arm64
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU

FROM base-${TARGETARCH:-amd64}
COPY --from=build /opt/yails /opt/yails
ENV PATH=/opt/yails/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/yails \
    NUMBA_CPU_FEATURES="" \
    YAILS_HOST=0.0.0.0 \
    YAILS_PORT=8000
# Any user can read the kernels, and can write in /data and nowhere else.
RUN python -c "import yails_stream; yails_stream.compile_kernels()" \
    && useradd --uid 10001 --no-create-home yails \
    && install -d -o yails -m 1777 /data

USER 10001
# The default database is yails.db in this folder.
WORKDIR /data
VOLUME /data
EXPOSE 8000
# urllib would send the check to the proxy that http_proxy names.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD no_proxy='*' python -c "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/readyz' % os.environ['YAILS_PORT'])"
CMD ["yails", "serve"]
