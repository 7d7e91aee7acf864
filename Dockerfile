FROM debian:13-slim AS python
# Debian 13 stops at Python 3.13. So Python, and only what it needs, comes from the next release.
RUN mirror=$(apt-get update -qq && apt-get indextargets --format '$(REPO_URI)' | grep -v security | head -n 1) \
 && echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror forky main" >/etc/apt/sources.list.d/next.list \
 && printf 'Package: *\nPin: release n=forky\nPin-Priority: 100\n' >/etc/apt/preferences.d/next \
 && apt-get update \
 && apt-get install -y --no-install-recommends drat-trim \
 && apt-get install -y --no-install-recommends --target-release forky python3.15 \
 && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends --target-release forky ca-certificates python3.15-venv
COPY LICENSE README.md pyproject.toml solvers.toml /source/
COPY portfolio /source/portfolio
# The image's user cannot write beside the code, so the kernels are compiled now.
RUN python3.15 -m venv /opt/portfolio \
 && /opt/portfolio/bin/pip install --no-cache-dir /source \
 && /opt/portfolio/bin/pip uninstall --yes pip \
 && /opt/portfolio/bin/python -I -m portfolio.engines.precompile

FROM python
RUN useradd --create-home --uid 1000 portfolio
COPY --from=build /opt/portfolio /opt/portfolio
ENV PATH=/opt/portfolio/bin:$PATH MPLCONFIGDIR=/tmp/matplotlib
USER 1000
WORKDIR /data
ENTRYPOINT ["portfolio"]
CMD ["--help"]
