FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends python3-opencv \
 && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY navigator navigator
ENV OPENBLAS_NUM_THREADS=1
CMD ["python3", "-m", "navigator"]
