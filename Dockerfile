FROM python:3.12-slim

# "[gpu]" adds torch, for a worker on CUDA.
ARG EXTRAS=""
RUN --mount=target=/source pip install --no-cache-dir "/source${EXTRAS}"

RUN useradd --create-home --uid 10001 fengxiang && install -d -o fengxiang /data
USER 10001
WORKDIR /data
ENV FENGXIANG_DATA_DIR=/data

ENTRYPOINT ["fengxiang"]
CMD ["--help"]
