# From the top of the checkout: docker build -f deploy/Dockerfile -t lockserver .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION" && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/lockserver /usr/bin/lockserver
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
VOLUME /data
EXPOSE 6379 7379 8379
ENV LOCKSERVER_DATA=/data
ENTRYPOINT ["lockserver"]
# Needs LOCKSERVER_PASSWORD, or LOCKSERVER_NO_AUTH=true.
CMD ["serve", "--listen=:6379", "--http=:7379"]
