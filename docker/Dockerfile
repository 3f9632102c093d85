# The runner: compatmatrix, with the Pythons and the node that the shipped matrices need.
#
#   docker build -f docker/Dockerfile -t compatmatrix .
#   docker run --rm -v "$PWD:/project" -v compatmatrix-cache:/cache compatmatrix run

# Debian, Ubuntu, or an image made from one.
ARG BASE=debian:bookworm-slim
# Any image with /bin/micromamba. Only that file is taken from it.
ARG MICROMAMBA=mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE}

# A compiler, because old releases often have no wheel.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates g++ git \
 && rm -rf /var/lib/apt/lists/*

# conda-forge has these ready built, back to 3.6. The last one runs compatmatrix.
ARG PYTHONS="3.6 3.7 3.8 3.9 3.11"
ARG NODE=20
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
RUN set -e; export MAMBA_ROOT_PREFIX=/tmp/mamba; \
    for version in ${PYTHONS}; do \
      micromamba create --yes --quiet --channel conda-forge --prefix "/opt/python${version}" \
        "python=${version}.*=*_cp*"; \
      ln -s "/opt/python${version}/bin/python${version}" /usr/local/bin/; \
    done; \
    "python${version}" -m venv /opt/compatmatrix; \
    micromamba create --yes --quiet --channel conda-forge --prefix /opt/node "nodejs=${NODE}"; \
    ln -s /opt/node/bin/node /opt/node/bin/npm /opt/node/bin/npx /usr/local/bin/; \
    rm -rf /tmp/mamba

COPY pyproject.toml README.md LICENSE /tmp/source/
COPY src /tmp/source/src
COPY matrix /tmp/source/matrix
RUN /opt/compatmatrix/bin/pip install --no-cache-dir "/tmp/source[dask]" \
 && ln -s /opt/compatmatrix/bin/compatmatrix /opt/compatmatrix/bin/dask /usr/local/bin/ \
 && rm -rf /tmp/source \
 && install -d -m 1777 /cache

# On one volume, so that environments are hard links into uv's cache.
ENV COMPATMATRIX_CACHE_DIR=/cache/compatmatrix UV_CACHE_DIR=/cache/uv LANG=C.UTF-8
WORKDIR /project
ENTRYPOINT ["compatmatrix"]
CMD ["--help"]
