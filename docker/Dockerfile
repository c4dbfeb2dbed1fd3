# From the repository's root: docker build -f docker/Dockerfile -t yails-stream .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/yails && /opt/yails/bin/pip install --no-cache-dir "/source[postgres]"

FROM python:3.13-slim
COPY --from=build /opt/yails /opt/yails
RUN useradd --uid 10001 --no-create-home yails && install -d -o yails /data /var/cache/yails

# numba's cache fits one kind of processor only. Compiled for x86-64-v3 (AVX2), it fits any
# server that runs the image. On Arm, or before Haswell, pass --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV PATH=/opt/yails/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/yails \
    NUMBA_CPU_NAME=$CPU \
    NUMBA_CPU_FEATURES="" \
    YAILS_HOST=0.0.0.0 \
    YAILS_PORT=8000
USER 10001
# The default database is yails.db in this folder.
WORKDIR /data
RUN python -c "import yails_stream; yails_stream.compile_kernels()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD python -c "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/readyz' % os.environ['YAILS_PORT'])"
CMD ["yails", "serve"]
