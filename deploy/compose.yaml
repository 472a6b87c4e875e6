# One server on PoCL:  docker compose -f deploy/compose.yaml up --build
services:
  opserve:
    build: ..
    image: opserve
    ports:
      # The server checks no credentials, so only this host may reach it.
      - 127.0.0.1:50051:50051
    volumes:
      - programs:/var/cache/opserve
    restart: unless-stopped

volumes:
  programs:
