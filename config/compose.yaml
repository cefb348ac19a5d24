# Put the LARKWISE_FEISHU__* variables in a private .env file beside this one, then run: docker compose up -d
services:
  larkwise:
    build: ..
    restart: unless-stopped
    env_file: .env
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - data:/data
      # Then: docker compose exec larkwise larkwise add /documents --audience everyone
      # - ./documents:/documents:ro
    stop_grace_period: 30s

volumes:
  data:
