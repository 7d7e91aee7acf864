# The product's image, with the clients that the tests drive it from.
ARG IMAGE
FROM ${IMAGE}
USER root
RUN apt-get update \
 && apt-get install -y --no-install-recommends cbmc \
 && rm -rf /var/lib/apt/lists/*
USER 1000
