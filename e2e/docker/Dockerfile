# The harness's image under plain Compose. tierloop's own driver needs no Dockerfile.
ARG GO_IMAGE=golang:1.26
FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -buildvcs=false -ldflags="-s -w" -o /image/tierloop ./cmd/tierloop \
 && cd /image && mkdir -p -m 777 tmp audit var/log/tlogs site/fdr

FROM scratch
COPY --from=build /image /
LABEL tierloop.image=cached
USER 65532:65532
ENTRYPOINT ["/tierloop"]
CMD ["serve", "placeholder"]
