FROM debian:13-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv
COPY LICENSE README.md pyproject.toml solvers.toml /source/
COPY portfolio /source/portfolio
RUN python3 -m venv /opt/portfolio \
 && /opt/portfolio/bin/pip install --no-cache-dir /source \
 && /opt/portfolio/bin/pip uninstall --yes pip

FROM debian:13-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends drat-trim python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 1000 portfolio
COPY --from=build /opt/portfolio /opt/portfolio
ENV PATH=/opt/portfolio/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib
USER 1000
WORKDIR /data
ENTRYPOINT ["portfolio"]
CMD ["--help"]
