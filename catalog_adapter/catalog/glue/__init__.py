"""The AWS Glue Data Catalog. Only `client` needs boto3."""
