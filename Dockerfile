# Built from the tarball: tools/package gateway && docker build -t chgate .
# The image has the embedded engine too if its tarball is in dist/.
FROM debian:12-slim AS unpacked
COPY dist/chgate-*.tar.gz /dist/
RUN mkdir /opt/chgate && for archive in /dist/*.tar.gz; do tar -xzf "$archive" -C /opt/chgate --no-same-owner --strip-components=1 || exit; done

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates tzdata && rm -rf /var/lib/apt/lists/*
COPY --from=unpacked /opt/chgate /opt/chgate
ENV PATH=/opt/chgate/bin:$PATH
USER 65532:65532
EXPOSE 8000
ENTRYPOINT ["chgate"]
