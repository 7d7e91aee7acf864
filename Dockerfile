FROM debian:13-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
# Debian 13 stops at Python 3.13, so ours comes from conda-forge. Behind a proxy, that trusts what pip is told to trust.
COPY .python-version scripts/fetch_python.py /source/
RUN python3 -m venv /fetcher \
 && /fetcher/bin/pip install --no-cache-dir 'py-rattler>=0.30,<0.31' \
 && SSL_CERT_FILE=$(/fetcher/bin/pip config --global get global.cert || echo /etc/ssl/certs/ca-certificates.crt) \
    /fetcher/bin/python /source/fetch_python.py "$(cat /source/.python-version)" /opt/python \
 && rm -rf /fetcher /root/.cache
COPY LICENSE README.md pyproject.toml solvers.toml /source/
COPY portfolio /source/portfolio
# The image's user cannot write beside the code, so bytecode and kernels are compiled now.
RUN /opt/python/bin/python3 -m venv /opt/portfolio \
 && /opt/portfolio/bin/pip install --no-cache-dir /source \
 && /opt/portfolio/bin/pip uninstall --yes pip \
 && /opt/portfolio/bin/python -I -m portfolio.engines.precompile

FROM debian:13-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends drat-trim \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 portfolio
COPY --from=build /opt /opt
ENV PATH=/opt/portfolio/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib
USER 1000
WORKDIR /data
ENTRYPOINT ["portfolio"]
CMD ["--help"]
