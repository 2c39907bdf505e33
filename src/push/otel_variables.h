/*
 * OpenTelemetry's standard variables, which count only for a push by OTLP. They stay in the
 * environment, since a command may need them for telemetry of its own. An empty one is unset, and
 * OTEL_EXPORTER_OTLP_PROFILES_* goes before OTEL_EXPORTER_OTLP_*.
 */
#pragma once

#include "push/http.h"
#include "push/labels.h"
#include "push/url.h"

/* The endpoint, or else the usual one on this machine. */
bool otel_read_endpoint(struct server_url *address, struct error *err);

/* Fills what `settings` lacks, with texts that the environment owns. */
bool otel_read_settings(struct http_settings *settings, struct credentials *secrets,
                        bool *is_uncompressed, struct error *err);

/* Adds the service's name and the resource's attributes, where `labels` lacks them. */
bool otel_read_resource(struct labels *labels, struct error *err);
