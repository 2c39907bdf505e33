// The OpenTelemetry Collector's OTLP receiver, on the address given as the argument. It prints
// "ready", and then each profile that arrives as a line of JSON, with all indices resolved.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
)

type object = map[string]any

type dictionary struct{ pprofile.ProfilesDictionary }

func (d dictionary) text(index int32) string { return d.StringTable().At(int(index)) }

func (d dictionary) valueType(kind pprofile.ValueType) string {
	return d.text(kind.TypeStrindex()) + "/" + d.text(kind.UnitStrindex())
}

func (d dictionary) attributes(indices pcommon.Int32Slice) object {
	found := object{}
	for _, index := range indices.All() {
		attribute := d.AttributeTable().At(int(index))
		found[d.text(attribute.KeyStrindex())] = attribute.Value().AsRaw()
	}
	return found
}

// Innermost first, with one for each inlined function.
func (d dictionary) frames(stack int32) []object {
	frames := []object{}
	for _, index := range d.StackTable().At(int(stack)).LocationIndices().All() {
		location := d.LocationTable().At(int(index))
		mapping := d.MappingTable().At(int(location.MappingIndex()))
		for _, line := range location.Lines().All() {
			function := d.FunctionTable().At(int(line.FunctionIndex()))
			frames = append(frames, object{
				"name": d.text(function.NameStrindex()), "file": d.text(function.FilenameStrindex()),
				"line": line.Line(), "address": location.Address(),
				"module":     d.text(mapping.FilenameStrindex()),
				"mapping":    d.attributes(mapping.AttributeIndices()),
				"attributes": d.attributes(location.AttributeIndices()),
			})
		}
	}
	return frames
}

func (d dictionary) profile(profile pprofile.Profile, resource pcommon.Resource) object {
	samples := []object{}
	for _, sample := range profile.Samples().All() {
		samples = append(samples, object{
			"frames": d.frames(sample.StackIndex()), "values": sample.Values().AsRaw(),
			"attributes": d.attributes(sample.AttributeIndices()),
		})
	}
	return object{
		"resource": resource.Attributes().AsRaw(), "id": profile.ProfileID().String(),
		"time_ns": uint64(profile.Time()), "duration_ns": profile.DurationNano(),
		"type": d.valueType(profile.SampleType()), "period_type": d.valueType(profile.PeriodType()),
		"period": profile.Period(), "samples": samples,
	}
}

func consume(_ context.Context, profiles pprofile.Profiles) error {
	names := dictionary{profiles.Dictionary()}
	for _, resource := range profiles.ResourceProfiles().All() {
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				check(json.NewEncoder(os.Stdout).Encode(names.profile(profile, resource.Resource())))
			}
		}
	}
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	config := factory.CreateDefaultConfig().(*otlpreceiver.Config)
	config.Protocols.HTTP.GetOrInsertDefault().ServerConfig.NetAddr.Endpoint = os.Args[1]
	consumer, err := xconsumer.NewProfiles(consume)
	check(err)
	ctx := context.Background()
	receiver, err := factory.CreateProfiles(ctx, receivertest.NewNopSettings(factory.Type()), config, consumer)
	check(err)
	check(receiver.Start(ctx, componenttest.NewNopHost()))
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin) // it ends with its input
	check(err)
	check(receiver.Shutdown(ctx))
}
