# MLflow, PostgreSQL and S3 for one team's machine. Only this machine can reach them.
# `make infra/.env` makes up the passwords; then `docker compose -f infra/compose.yaml up -d`.
name: polystyle

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?run make infra/.env}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?run make infra/.env}
x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
x-polystyle: &polystyle
  image: polystyle:0.6.0
  build: {context: .., dockerfile: infra/Containerfile}

services:
  postgres:
    image: docker.io/library/postgres:17.6
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make infra/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 2s
      retries: 30
    restart: unless-stopped

  s3:
    image: docker.io/chrislusf/seaweedfs:4.18
    # Its other servers ask for no key, so they stay on the container's own loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=100
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    restart: unless-stopped

  buckets:
    <<: *polystyle
    command:
      - python3
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        for name in {"dvc", "mlflow", "results"} - {b["Name"] for b in s3.list_buckets()["Buckets"]}:
            s3.create_bucket(Bucket=name)
    environment: *s3-client
    depends_on: [s3]
    restart: on-failure

  mlflow:
    <<: *polystyle
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --port=5000
      - --workers=2
      - --allowed-hosts=mlflow:5000,localhost:*,127.0.0.1:*
      - --backend-store-uri=postgresql+psycopg2://mlflow@postgres/mlflow
      - --artifacts-destination=s3://mlflow
    environment:
      <<: *s3-client
      PGPASSWORD: ${POSTGRES_PASSWORD:?run make infra/.env}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      buckets: {condition: service_completed_successfully}
    restart: unless-stopped

  # `--profile serve` adds it, once there is a champion.
  serve:
    image: polystyle-serve:0.6.0
    build: {context: .., dockerfile: infra/serve.Containerfile}
    profiles: [serve]
    environment:
      MLFLOW_TRACKING_URI: http://mlflow:5000
      POLYSTYLE_TOKEN: ${POLYSTYLE_TOKEN:-}
    ports: ["127.0.0.1:8000:8000"]
    depends_on: [mlflow]
    restart: unless-stopped

volumes:
  postgres:
  s3:
