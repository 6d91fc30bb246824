"""Real servers for tests and benchmarks, each on a free loopback port, in its own folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

import neo4j
import psycopg
import redis

HOST = "127.0.0.1"
PASSWORD = "open/sesame@7"
IN_URL = quote(PASSWORD, safe="")


class NotInstalledError(Exception):
    def __init__(self, name):
        super().__init__(f"{name} is not installed; run .ci/install-servers to get it.")


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, *, within=60, despite=()):
    """Return the first true result of `check`, for what another process does in its own time."""
    deadline = time.monotonic() + within
    while time.monotonic() < deadline:
        with suppress(*despite):
            if result := check():
                return result
        time.sleep(0.05)
    result = check()
    assert result, f"Still not so after {within} seconds."
    return result


class Server:
    """A subclass gives `create`, `command` and `ping`. One that is not `timed` starts quicker."""

    account = None
    stop_signal = signal.SIGKILL

    def __init__(self, *, timed=False):
        self.timed = timed

    def __enter__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="athena-server-"))
        self._process = None
        try:
            self.create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "output.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self.command(),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                user=self.account,
            )

        def answers():
            assert self._process.poll() is None, log.read_text()
            return self.ping()

        errors = (psycopg.Error, redis.RedisError, neo4j.exceptions.GqlError)
        eventually(answers, within=180, despite=errors)

    def stop(self):
        """Stop as in a crash: nothing is flushed and no client is waited for."""
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.communicate()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        """Keep connections open, and answer nothing."""
        pids = self.pids()
        try:
            _signal(pids, signal.SIGSTOP)
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def pids(self):
        return [self._process.pid]


class PostgresServer(Server):
    account = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    stop_signal = signal.SIGQUIT

    def create(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := debian[-1] if debian else shutil.which("initdb")):
            raise NotInstalledError("PostgreSQL")
        self.programs = Path(initdb).resolve().parent
        self._numbers = count()
        (self.folder / "password").write_text(PASSWORD)
        if self.account:
            for path in (self.folder, self.folder / "password"):
                shutil.chown(path, self.account)
        options = "-D data -U athena --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N"
        subprocess.run(
            [self.programs / "initdb", *options.split()],
            cwd=self.folder,
            user=self.account,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def command(self):
        address = ["-h", HOST, "-p", str(self.port), "-k", ""]
        flushing = [] if self.timed else ["-F"]  # Only a crash of the machine would show it.
        return [self.programs / "postgres", "-D", self.folder / "data", *address, *flushing]

    def ping(self):
        return self.query("SELECT 1")

    def url(self, database="postgres"):
        return f"postgresql://athena:{IN_URL}@{HOST}:{self.port}/{database}"

    def query(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def fresh(self):
        """Return the URL of an empty store: a schema, which is quicker to make than a database."""
        schema = f"store_{next(self._numbers)}"
        self.query(f"CREATE SCHEMA {schema}")
        return f"{self.url()}?options=-csearch_path%3D{schema}"

    def contents(self, url):
        """Return every value in a store's tables."""
        tables = self.query(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema", url
        )
        rows = [row for (table,) in tables for row in self.query(f"SELECT * FROM {table}", url)]
        return b" ".join(v if isinstance(v, bytes) else str(v).encode() for r in rows for v in r)

    def pids(self):
        return super().pids() + [pid for (pid,) in self.query("SELECT pid FROM pg_stat_activity")]


class PgBouncer(Server):
    """Pools one link to a new database in transaction mode, so all its clients share that link."""

    account = PostgresServer.account

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres

    def create(self):
        self._program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self._program:
            raise NotInstalledError("PgBouncer")
        database = f"pooled_{self.port}"
        self._postgres.query(f"CREATE DATABASE {database}")
        self.url = f"postgresql://athena:{IN_URL}@{HOST}:{self.port}/{database}"
        (self.folder / "users").write_text(f'"athena" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n{database} = host={HOST} port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        if self.account:
            shutil.chown(self.folder, self.account)

    def command(self):
        return [self._program, "pgbouncer.ini"]

    def ping(self):
        return self._postgres.query("SELECT 1", self.url)


class RedisServer(Server):
    def create(self):
        if not shutil.which("redis-server"):
            raise NotInstalledError("Redis")
        self.url = f"redis://:{IN_URL}@{HOST}:{self.port}"
        self.client = redis.Redis.from_url(self.url)

    def command(self):
        address = ["--bind", HOST, "--port", str(self.port)]
        return ["redis-server", *address, "--requirepass", PASSWORD, "--save", ""]

    def ping(self):
        return self.client.ping()

    def fresh(self):
        self.client.flushall()
        return self.url

    def contents(self):
        """Return every key and value."""
        read = {b"string": self.client.get, b"hash": lambda key: b" ".join(self.client.hkeys(key))}
        return b" ".join(
            key + b" " + read[self.client.type(key)](key) for key in self.client.scan_iter()
        )


class Neo4jServer(Server):
    jars = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "athena-tests/neo4j")

    def create(self):
        if not shutil.which("java") or not (self.jars / "recipe").exists():
            raise NotInstalledError("Neo4j")
        self._password = "neo4j"
        self.address = f"{HOST}:{self.port}"
        self.url = f"neo4j://neo4j:{IN_URL}@{self.address}"
        settings = {
            "server.bolt.enabled": "true",
            "server.bolt.listen_address": self.address,
            "server.bolt.advertised_address": self.address,
            "server.bolt.telemetry.enabled": "false",
            "server.http.enabled": "false",
            "dbms.usage_report.enabled": "false",
            "dbms.security.auth_enabled": "true",
            "server.memory.pagecache.size": "64m",
            "db.tx_log.preallocate": "false",
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (self.folder / "neo4j.conf").write_text("".join(lines))

    def command(self):
        options = ["-Xmx512m", "-XX:+UseSerialGC"]
        options += [] if self.timed else ["-XX:TieredStopAtLevel=1"]
        return ["java", *options, "-cp", f"{self.jars}:{self.jars}/*", "Serve", self.folder]

    def ping(self):
        if self._password != PASSWORD:
            change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
            self.query(change, database="system", new=PASSWORD)
            self._password = PASSWORD
        return self.query("RETURN 1")

    def driver(self):
        return neo4j.GraphDatabase.driver(f"bolt://{self.address}", auth=("neo4j", self._password))

    def query(self, cypher, database="neo4j", **values):
        with self.driver() as driver, driver.session(database=database) as session:
            return session.run(cypher, values).values()

    def fresh(self):
        self.query("MATCH (n) DETACH DELETE n")
        return self.url

    def contents(self):
        """Return every property of every node and relationship."""
        nodes = self.query("MATCH (n) RETURN properties(n)")
        return str(nodes + self.query("MATCH ()-[r]->() RETURN properties(r)")).encode()


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
