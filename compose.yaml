# The three servers, on this machine's loopback address. See docs/servers.md.
#   ATHENA_PASSWORD=<eight or more letters and digits> docker compose up --wait
name: athena

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: athena
      POSTGRES_PASSWORD: ${ATHENA_PASSWORD:?choose a password}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host localhost --username athena
      interval: 2s
      retries: 30

  neo4j:
    image: neo4j:5.26-community
    environment:
      NEO4J_AUTH: neo4j/${ATHENA_PASSWORD:?choose a password}
      NEO4J_dbms_usage__report_enabled: "false"
    ports: ["127.0.0.1:7687:7687", "127.0.0.1:7474:7474"]
    volumes: ["neo4j:/data"]
    healthcheck:
      test: wget --quiet --spider http://localhost:7474
      interval: 2s
      retries: 60

  # Only a cache. It writes no file, so a restart cannot bring back what was erased.
  redis:
    image: redis:7
    command:
      - redis-server
      - --requirepass
      - ${ATHENA_PASSWORD:?choose a password}
      - --save
      - ""
      - --maxmemory
      - 256mb
      - --maxmemory-policy
      - allkeys-lru
    ports: ["127.0.0.1:6379:6379"]

volumes:
  postgres:
  neo4j:
