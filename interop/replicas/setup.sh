# shellcheck shell=bash
# Debian keeps the server's programs off PATH.
PATH=/usr/lib/postgresql/15/bin:$PATH:/usr/sbin
need_debian initdb postgresql-15
need_debian nginx nginx-light
need_debian openssl openssl
need_debian pgbouncer pgbouncer
# In a subshell, so that its psql and openssl stay off PATH.
(need_conda postgresql-18 postgresql=18.6)
export POSTGRESQL_18=$CACHE/postgresql-18/bin
