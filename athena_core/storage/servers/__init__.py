"""PostgreSQL, Neo4j and Redis. Nothing here is imported unless its server is asked for."""
