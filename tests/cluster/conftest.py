from tests.servers import postgres

postgres_url = postgres.postgres_url
