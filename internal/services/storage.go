package services

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/colinmarc/hdfs/v2"

	"github.com/troupe-mr/troupe/internal/config"
)

const bucket = "troupe"

// A Storage is a running S3 or HDFS.
type Storage struct {
	// URL is an empty place on it.
	URL string
	// Env holds the variables that its clients need.
	Env     map[string]string
	s3      *s3.Client
	hdfs    *hdfs.Client
	servers []*Server
}

// Stop stops its servers.
func (s *Storage) Stop() {
	if s.hdfs != nil {
		_ = s.hdfs.Close()
	}
	for _, server := range s.servers {
		server.Stop()
	}
}

// Uploads returns how many multipart uploads are unfinished.
func (s *Storage) Uploads(ctx context.Context) (int, error) {
	if s.s3 == nil {
		return 0, nil
	}
	list, err := s.s3.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: aws.String(bucket)})
	if err != nil {
		return 0, err
	}
	return len(list.Uploads), nil
}

// StartS3 starts SeaweedFS, with one bucket.
func StartS3(ctx context.Context, dir string) (*Storage, error) {
	program, err := installed("seaweedfs/bin/weed")
	if err != nil {
		return nil, err
	}
	identities := `{"identities":[{"name":"t","credentials":[{"accessKey":"k","secretKey":"s"}],"actions":["Admin","Read","Write","List"]}]}`
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return nil, err
	}
	port := Ports(4)
	server, err := start(ctx, dir, append([]string{program}, strings.Fields(fmt.Sprintf(
		"server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.port=%d -volume.port=%d -filer.port=%d "+
			"-s3 -s3.port=%d -s3.port.iceberg=0 -s3.config=s3.json -master.volumeSizeLimitMB=256 -volume.max=50", port, port+1, port+2, port+3))...)...)
	if err != nil {
		return nil, err
	}
	endpoint := fmt.Sprint("http://127.0.0.1:", port+3)
	s := &Storage{URL: "s3://" + bucket, servers: []*Server{server}, Env: map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": "k", "AWS_SECRET_ACCESS_KEY": "s", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
	}}
	s.s3 = s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: "us-east-1", UsePathStyle: true, Credentials: credentials.NewStaticCredentialsProvider("k", "s", ""), RetryMaxAttempts: 1,
		RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired, ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	})
	return s, server.await(ctx, func() error {
		_, _ = s.s3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(bucket)}) // the write tells
		_, err := s.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(bucket), Key: aws.String(".ready"), Body: strings.NewReader(strings.Repeat(" ", 1<<16))})
		return err
	})
}

// Hadoop returns the path of java, and the class path of Hadoop.
func Hadoop() (java, classPath string, err error) {
	java, javaErr := installed("java/bin/java")
	jars, jarsErr := installed("hadoop/pyspark/jars")
	return java, jars + "/*", errors.Join(javaErr, jarsErr)
}

// StartHDFS starts a name node and a data node, with blocks of 1 MiB.
func StartHDFS(ctx context.Context, dir string) (*Storage, error) {
	java, jars, err := Hadoop()
	if err != nil {
		return nil, err
	}
	address := fmt.Sprint("127.0.0.1:", Ports(1))
	if err := writeHadoopConf(dir, address); err != nil {
		return nil, err
	}
	class := func(name string) []string {
		return []string{java, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", "conf:" + jars, "org.apache.hadoop.hdfs.server." + name}
	}
	format := exec.CommandContext(ctx, java, append(class("namenode.NameNode")[1:], "-format", "-force")...)
	format.Dir = dir
	if out, err := format.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("format HDFS: %w\n%s", err, out)
	}
	s := &Storage{URL: "hdfs://" + address}
	for _, name := range []string{"namenode.NameNode", "datanode.DataNode"} {
		server, err := start(ctx, dir, class(name)...)
		if err != nil {
			s.Stop()
			return nil, err
		}
		s.servers = append(s.servers, server)
	}
	if err = s.servers[0].await(ctx, func() error { return hasDataNode(address) }); err == nil {
		s.hdfs, err = hdfs.New(address)
	}
	if err != nil {
		s.Stop()
	}
	return s, err
}

func hasDataNode(address string) error {
	client, err := hdfs.New(address)
	if err != nil {
		return err
	}
	defer client.Close()
	if info, err := client.StatFs(); err != nil || info.Remaining == 0 {
		return errors.Join(errors.New("no data node has reported"), err)
	}
	return nil
}

func writeHadoopConf(dir, address string) (err error) {
	for _, app := range []string{"hdfs", "datanode", "static"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, "conf", "webapps", app), 0o755))
	}
	const anyPort = "127.0.0.1:0"
	for file, properties := range map[string]map[string]string{
		"core-site.xml": {"fs.defaultFS": "hdfs://" + address, "hadoop.tmp.dir": filepath.Join(dir, "data")},
		"hdfs-site.xml": {
			"dfs.replication": "1", "dfs.webhdfs.enabled": "false", "dfs.blocksize": "1048576", "dfs.datanode.hostname": "127.0.0.1",
			"dfs.namenode.datanode.registration.ip-hostname-check": "false", "dfs.namenode.http-address": anyPort,
			"dfs.datanode.address": anyPort, "dfs.datanode.ipc.address": anyPort, "dfs.datanode.http.address": anyPort,
		},
	} {
		xml, marshalErr := config.Properties(properties).Marshal()
		err = errors.Join(err, marshalErr, os.WriteFile(filepath.Join(dir, "conf", file), xml, 0o600))
	}
	return err
}
